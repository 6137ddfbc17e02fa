"""Stand-in /sys trees for the meters that are read through files."""

import contextlib
import struct
import threading
import time

import pytest

from harness import ROOT

BATTERY = "class/power_supply/BAT0"


def write(machine, folder, **files):
    """Replaces each file in one step, as the kernel seems to."""
    path = machine.sysfs / folder
    path.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        draft = path / f".{name}"
        draft.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
        draft.replace(path / name)


def link(machine, name, target):
    (machine.sysfs / name).parent.mkdir(parents=True, exist_ok=True)
    (machine.sysfs / name).symlink_to(machine.sysfs / target)


def recorded(machine, name):
    """Lays out a published listing of a real machine's files."""
    listing = ROOT.parent / "shared/data/hardware/sysfs" / name
    if not listing.exists():
        pytest.skip(f"the recording {name} is absent")
    for line in listing.read_text().splitlines():
        path, _, content = line.removeprefix("/sys/").partition("\t")
        folder, _, file = path.rpartition("/")
        write(machine, folder, **{file: content.replace("\\n", "\n")})


def drm_card(machine, number, bus, pci_id, driver, *, linked=True, hwmon=None, **files):
    """Returns its device folder."""
    slot = f"0000:{bus:02x}:00.0"
    device = f"devices/pci0000:00/{slot}" if linked else f"class/drm/card{number}/device"
    vendor, model = pci_id.split(":")
    write(machine, device, vendor=f"0x{vendor}", device=f"0x{model}", **files)
    if linked:
        write(machine, device, uevent=f"DRIVER={driver}\nPCI_ID={pci_id.upper()}\nPCI_SLOT_NAME={slot}")
        link(machine, f"class/drm/card{number}/device", device)
        link(machine, f"class/drm/card{number}-DP-1/device", device)
    if hwmon is not None:
        write(machine, f"{device}/hwmon/hwmon{number + 10}", name=driver, **hwmon)
        link(machine, f"class/hwmon/hwmon{number + 10}", f"{device}/hwmon/hwmon{number + 10}")
    return device


def amd_card(machine, number, watts, model="744c", **options):
    hwmon = {"power1_input": watts * 10**6} if watts is not None else {}
    options = {"bus": 0x10 + number, "hwmon": hwmon, **options}
    return drm_card(machine, number, pci_id=f"1002:{model}", driver="amdgpu", **options)


def gpu_metrics(content, joules, watts, table_format=1):
    """Packed field by field as the kernel declares it, with noise in the fields that hold neither figure."""
    if content <= 3:
        fields = struct.pack("<9HH", *[777] * 9, watts)
    else:
        videos = {4: 4, 5: 4 + 32}.get(content, 0)
        fields = struct.pack(f"<3HH{2 + videos}H", 777, 777, 777, watts, *[777] * (2 + videos))
    count = 2**64 - 1 if joules is None else int(joules * 65536)
    body = fields + struct.pack("<QQ", count, time.monotonic_ns()) + bytes([7]) * 80
    return struct.pack("<HBB", len(body) + 4, table_format, content) + body


def battery(machine, watts, status="Discharging"):
    write(machine, BATTERY, type="Battery", status=status, power_now=watts * 10**6)


def acpi_meter(machine, number, watts, label="", window_ms=50, inner=True):
    folder = f"class/hwmon/hwmon{number}"
    write(machine, folder, name="power_meter")
    files = {"power1_average": watts * 10**6, "power1_average_interval": window_ms, "power1_oem_info": label}
    write(machine, f"{folder}/device" if inner else folder, **files)


@contextlib.contextmanager
def ticking(publish, period_s=0.01):
    """Calls publish(seconds) on a grid, for counters that must move."""
    start = time.monotonic()
    done = threading.Event()

    def tick():
        while not done.wait(period_s - (time.monotonic() - start) % period_s):
            publish(1000 + (time.monotonic() - start) // period_s * period_s)

    publish(1000)
    thread = threading.Thread(target=tick)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def watts_of(result, key="devices"):
    return {name: joules / result["duration_s"] for name, joules in result[key].items()}
