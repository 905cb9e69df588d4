"""The one device, under the name that NumPy gives it."""

CPU = "cpu"


def check_device(device: object) -> None:
    if device is not None and device != CPU:
        raise ValueError(f"the device is {device!r}, but Tarry has only {CPU!r}")
