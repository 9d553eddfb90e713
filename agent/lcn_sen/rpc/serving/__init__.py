"""What every server shares: health, reflection, limits, access, logs, metrics and a graceful stop.

>>> serve(addresses.STORE, lambda: StoreServicer(url), Settings(port=50054))
"""

from lcn_sen.rpc.serving.host import serve
from lcn_sen.rpc.serving.servicer import Servicer
from lcn_sen.rpc.serving.settings import Settings

__all__ = ["Servicer", "Settings", "serve"]
