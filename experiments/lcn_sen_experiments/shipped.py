"""The weights that ship in the package, loaded once."""

from functools import cache

from lcn_sen import Lcn, Sen


@cache
def networks(recipe: str) -> tuple[Lcn, Sen]:
    return Lcn.pretrained(recipe), Sen.pretrained(recipe)


def versions(recipe: str) -> dict[str, str]:
    lcn, sen = networks(recipe)
    return {"lcn": lcn.version, "sen": sen.version}
