"""What every server shares: health, reflection, limits, access, logs, metrics and a graceful stop.

>>> serve(directory.STORE, lambda: StoreServicer(url), Settings(port=50054))
"""

from lcn_sen.serving.host import serve
from lcn_sen.serving.servicer import Servicer
from lcn_sen.serving.settings import Settings

__all__ = ["Servicer", "Settings", "serve"]
