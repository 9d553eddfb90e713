"""Converts between the product's types and its protobuf messages. Reading checks, and names the field."""
