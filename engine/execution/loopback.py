"""Telling this machine from any other by its address alone, with no look-up."""

from contextlib import suppress
from ipaddress import ip_address


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        address = ip_address(host or "")
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return host == "localhost"
