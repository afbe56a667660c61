"""Refuses connections and name look-ups beyond loopback. It runs in any Python: no project imports."""

import functools
import ipaddress
import os
import socket
import sys

OPT_OUT = "STEAMSTORE_TEST_ALLOW_NETWORK"


class OutsideAddressError(PermissionError):
    pass


def _as_ip(host):
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_local(host):
    host = os.fsdecode(host or "").lower()
    address = _as_ip(host)
    return (address.is_loopback or address.is_unspecified) if address else host in {"", "localhost"}


def check_host(host):
    if not is_local(host) and not os.environ.get(OPT_OUT):
        raise OutsideAddressError(f"tests may reach only loopback, not {host!r}")


def check_lookup(host):
    # Reading a numeric address asks no name server.
    if not _as_ip(os.fsdecode(host or "")):
        check_host(host)


def check_address(address):
    # A Unix socket's address is a path, and a netlink one starts with a number.
    if isinstance(address, tuple) and isinstance(address[0], str | bytes):
        check_host(address[0])


_CHECKS = {
    "socket.connect": lambda _socket, address: check_address(address),
    "socket.sendto": lambda _socket, address: check_address(address),
    "socket.sendmsg": lambda _socket, address: check_address(address),
    "socket.getnameinfo": check_address,
    "socket.gethostbyaddr": check_host,
    "socket.gethostbyname": check_lookup,
    "socket.getaddrinfo": lambda host, *_: check_lookup(host),
}


def _audit(event, arguments):
    if event in _CHECKS:
        _CHECKS[event](*arguments)


def check_before(owner, name, check):
    method = getattr(owner, name)

    @functools.wraps(method)
    def checked(self, *args, **kwargs):
        check(*args, **kwargs)
        return method(self, *args, **kwargs)

    checked.loopback_check = check
    setattr(owner, name, checked)


class _ImportWatcher:
    def __init__(self, name, action):
        self._name = name
        self._action = action

    def find_spec(self, name, path=None, target=None):
        if name != self._name:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), self._action(module))
        return spec


def after_import(name, action):
    """Hands a module to `action` once it is imported, so that other processes do not pay for importing it."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, action))


@functools.cache
def install():
    sys.addaudithook(_audit)
    # These two resolve a name before they raise their audit event.
    check_before(socket.socket, "connect", check_address)
    check_before(socket.socket, "connect_ex", check_address)
