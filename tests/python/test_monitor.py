import csv
import dataclasses
import math
import pickle
import random
import time

import pytest
from pytest import approx

import joulemark
from joulemark.monitor import Measurement, ZeusMonitor
from simulator import server


def window(monitor, key="work", seconds=0.3):
    monitor.begin_window(key)
    time.sleep(seconds)
    return monitor.end_window(key)


def test_a_measurement_is_keyed_as_zeus_keys_it(make_machine, monkeypatch):
    machine = make_machine("h100", gpus=3, zones=server(2))
    for device, watts in {0: 200, 1: 300, 2: 500, "cpu1": 100}.items():
        machine.load(watts, device)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,0")
    monitor = ZeusMonitor(gpu_indices=[0, 1], cpu_indices=[1])
    measured = window(monitor, seconds=1)
    seconds = measured.time
    assert (monitor.gpu_indices, monitor.cpu_indices) == ([0, 1], [1])
    assert measured.gpu_energy == approx({1: 200 * seconds, 0: 500 * seconds}, rel=0.03)
    assert measured.total_energy == approx(700 * seconds, rel=0.03)
    assert measured.cpu_energy == approx({1: 100 * seconds}, rel=0.2)
    assert measured.dram_energy == approx({1: 5 * seconds}, rel=0.2)
    assert measured.soc_energy is None

    everything = ZeusMonitor()
    assert (everything.gpu_indices, everything.cpu_indices) == ([0, 1], [0, 1])
    assert window(ZeusMonitor(cpu_indices=[]), seconds=0).cpu_energy is None


def test_a_lone_short_window_is_right_when_read_at_once(make_machine):
    machine = make_machine("h100")
    monitor = ZeusMonitor()
    monitor.begin_window("burst")
    machine.load(500)
    time.sleep(0.05)
    machine.load(0)
    measured = monitor.end_window("burst")
    assert measured.total_energy == approx(500 * measured.time, rel=0.1)


def test_a_loop_of_windows_is_not_stalled_and_is_told_apart(machine):
    monitor, durations = ZeusMonitor(), random.Random(2)
    measured = {600: [], 300: []}
    for _ in range(200):
        for watts, of_key in measured.items():
            machine.load(watts)
            of_key.append(window(monitor, str(watts), durations.uniform(0.003, 0.025)))
    assert all("gpu_energy" not in vars(each) for each in measured[600])
    for watts, of_key in measured.items():
        assert sum(m.total_energy for m in of_key) == approx(watts * sum(m.time for m in of_key), rel=0.05)


def test_a_loop_that_reads_each_window_stops_waiting_and_says_so(machine, monkeypatch, recwarn):
    monkeypatch.setattr("joulemark.monitor._WAIT_ALLOWANCE_S", 0.1)
    monkeypatch.setattr("joulemark.monitor._GOOD_ENOUGH", 0)
    monitor = ZeusMonitor()
    for _ in range(100):
        measured = window(monitor, seconds=0.007)
        assert measured.total_energy == approx(400 * measured.time, rel=0.1)
    assert sum("now provisional" in str(warning.message) for warning in recwarn) == 1


def test_an_unread_measurement_outlives_its_phase(machine):
    monitor = ZeusMonitor()
    first = window(monitor)
    for _ in range(1100):
        window(monitor, seconds=0)
    for _ in range(100_000):
        monitor.session.end(monitor.session.begin("work"))
    monitor.session.close()
    assert first.total_energy == approx(400 * first.time, rel=0.03)


def test_a_measurement_is_a_dataclass_even_before_it_is_read(machine):
    monitor = ZeusMonitor()
    for copy in (lambda m: pickle.loads(pickle.dumps(m)), lambda m: Measurement(**dataclasses.asdict(m))):
        measured = window(monitor, seconds=0.01)
        assert copy(measured) == measured
    assert repr(window(monitor, seconds=0)).startswith("Measurement(time=")
    assert Measurement(time=1, gpu_energy={0: 2, 1: 3}).total_energy == 5


def test_keys_restart_cancel_and_reset(machine):
    monitor = ZeusMonitor(approx_instant_energy=True)
    monitor.begin_window("a")
    with pytest.raises(ValueError, match="already exists"):
        monitor.begin_window("a")
    time.sleep(0.1)
    restarted_at = time.monotonic()
    monitor.begin_window("a", restart=True)
    assert monitor.end_window("a").time <= time.monotonic() - restarted_at

    monitor.begin_window("a")
    assert monitor.end_window("a", cancel=True) == Measurement(0, {0: 0}, {})
    monitor.begin_window("a")
    monitor.reset_windows()
    with pytest.raises(ValueError, match="does not exist"):
        monitor.end_window("a")


def test_the_log_has_a_row_as_soon_as_a_window_ends(machine, tmp_path):
    log = tmp_path / "new" / "zeus.csv"
    monitor = ZeusMonitor(log_file=log)
    monitor.begin_window("cancelled")
    monitor.end_window("cancelled", cancel=True)
    measured = window(monitor, "one, two")
    header, row = csv.reader(log.read_text().splitlines())
    assert header == ["start_time", "window_name", "elapsed_time", "gpu0_energy"]
    assert float(row[0]) == approx(time.time(), abs=60)
    assert row[1:] == ["one, two", str(measured.time), str(measured.total_energy)]


def test_sync_execution_is_obeyed_at_each_mark(machine):
    waits = []
    monitor = ZeusMonitor(sync_execution_with=lambda: waits.append(True))
    monitor.begin_window("a", sync_execution=False)
    assert not waits
    monitor.end_window("a")
    assert len(waits) == 1


def test_a_lost_card_is_a_warning_not_a_zero(make_machine):
    machine = make_machine("h100", gpus=2)
    monitor = ZeusMonitor()
    machine.set(1, lost=True)
    time.sleep(0.5)
    with pytest.warns(RuntimeWarning, match="GPU 1"):
        energy = window(monitor).gpu_energy
    assert energy[0] > 0
    assert math.isnan(energy[1])


def test_what_cannot_be_measured_is_refused(make_machine):
    make_machine("h100")
    with pytest.raises(ValueError, match="CPU package 0 has no readable meter"):
        ZeusMonitor(cpu_indices=[0])
    with pytest.raises(joulemark.NoMeters):
        ZeusMonitor(gpu_indices=[])
