"""The weights that ship in the package, loaded once."""

from collections.abc import Collection
from functools import cache

from lcn_sen import Lcn, Sen


@cache
def networks(recipe: str) -> tuple[Lcn, Sen]:
    return Lcn.pretrained(recipe), Sen.pretrained(recipe)


def versions(recipe: str, models: Collection[str] = ("lcn", "sen")) -> dict[str, str]:
    lcn, sen = networks(recipe)
    return {model: {"lcn": lcn.version, "sen": sen.version}[model] for model in models}
