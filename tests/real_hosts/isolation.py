"""A network namespace with nothing in it but loopback, so that no agent program can reach a real service."""

import fcntl
import os
import socket
import struct

_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def isolated(command):
    """The command line that runs `command` in a new namespace. Anyone but root needs a user namespace for that."""
    return ["unshare", "--net", *(["--map-root-user"] if os.getuid() else []), *command]


def require():
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], f"these tests need a loopback-only network, not {interfaces}: run `make test-hosts`"


def raise_loopback():
    require()
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
