"""The only two things that the agent can have done on the host. Neither involves a shell."""

from collections.abc import Callable

from .errors import RefusedError


def restart_container(name: str) -> None:
    from docker.errors import DockerException

    import docker

    try:
        container = docker.from_env().containers.get(name)
        if container.name != name:  # Docker also takes the start of an id
            raise RefusedError(f"Docker has no container called {name}.")
        container.restart()
    except (DockerException, OSError) as error:
        raise RefusedError(f"Docker did not restart {name}: {error}") from error


def restart_unit(name: str) -> None:
    from jeepney import DBusAddress, DBusErrorResponse, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    systemd = DBusAddress("/org/freedesktop/systemd1", "org.freedesktop.systemd1", "org.freedesktop.systemd1.Manager")
    try:
        with open_dbus_connection("SYSTEM") as bus:
            call = new_method_call(systemd, "RestartUnit", "ss", (name, "replace"))
            unwrap_msg(bus.send_and_get_reply(call, timeout=20))
    except (DBusErrorResponse, OSError) as error:
        raise RefusedError(f"systemd did not restart {name}: {error}. A plain user needs a polkit rule.") from error


RESTARTERS: dict[str, Callable[[str], None]] = {"container": restart_container, "unit": restart_unit}
