version: v2
lint:
  use: [STANDARD, COMMENT_SERVICE, COMMENT_RPC, COMMENT_ENUM]
  # A stream that repeats a call takes that call's messages.
  ignore_only:
    RPC_REQUEST_RESPONSE_UNIQUE: [lcn_sen/api/v1/environment.proto, lcn_sen/api/v1/sen.proto]
    RPC_REQUEST_STANDARD_NAME: [lcn_sen/api/v1/environment.proto, lcn_sen/api/v1/sen.proto]
    RPC_RESPONSE_STANDARD_NAME: [lcn_sen/api/v1/environment.proto, lcn_sen/api/v1/sen.proto]
breaking:
  use: [FILE]
