"""ROS bags give the values and the times that were written into them."""

import contextlib
import io
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from bags import EPOCH, KINDS, Bag

from auv_envs.data.readers.formats import reader_for
from auv_envs.data.readers.formats.common import CUT_OFF

DVL = "std_msgs/Header header\nuint8 LOCKED=1\nbool valid\nstring mode\nfloat32[] beams\n"
SONAR = "uint8[] echoes\n"
TYPES = {"acme/msg/Dvl": DVL, "acme/msg/Sonar": SONAR}
SECONDS = np.arange(300) / 10


def read(path, is_wanted=lambda stream: True):
    return reader_for(path)(path, is_wanted)


def write_imu(folder, kind, stamps=EPOCH + SECONDS, arrivals=EPOCH + SECONDS, **options):
    """An IMU whose roll rate counts its messages, and a topic that carries no stamp."""
    with Bag(folder, kind, **options) as bag:
        for index, (stamp, arrival) in enumerate(zip(stamps, arrivals, strict=True)):
            bag.write("/imu/data", arrival, bag.imu(stamp, rates=(index, 0, 0)))
            bag.write("/rpm", arrival, bag.new("std_msgs/Float64", index))
    return bag


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_stamp_is_preferred_to_an_arrival_in_a_burst(kind, compressed, tmp_path):
    arrivals = EPOCH + np.floor(SECONDS) + 1
    bag = write_imu(tmp_path, kind, arrivals=arrivals, compressed=compressed)
    recording = read(bag.path)
    rate = recording.signals["imu/data.angular_velocity.x"]
    assert rate.times == pytest.approx(EPOCH + SECONDS, abs=1e-6)
    assert rate.values.tolist() == list(range(300))
    assert (rate.unit, rate.role, recording.axes) == ("rad/s", "p", "FLU")
    assert recording.signals["rpm.data"].times == pytest.approx(arrivals, abs=1e-6)
    assert recording.notes == []


@pytest.mark.parametrize(
    "stamps",
    [
        0 * SECONDS,
        5 + SECONDS,
        np.where(SECONDS < 20, 5 + SECONDS, SECONDS - 19),
        np.where(SECONDS < 20, 5 + SECONDS, EPOCH + SECONDS),
        np.where(np.arange(300) % 50 == 7, 0, EPOCH + SECONDS),
    ],
    ids=["unset", "since boot", "restarted", "set in the dive", "some unset"],
)
def test_stamps_on_another_clock_keep_the_topics_together(stamps, tmp_path):
    signals = read(write_imu(tmp_path, "mcap", stamps).path).signals
    for name in ("imu/data.angular_velocity.x", "rpm.data"):
        assert signals[name].times == pytest.approx(EPOCH + SECONDS, abs=1e-5)


@pytest.mark.parametrize("speed", [0.5, 4])
def test_a_simulation_is_read_in_its_own_time(speed, tmp_path):
    bag = write_imu(tmp_path, "mcap", 100 + SECONDS, EPOCH + SECONDS / speed)
    for name in ("imu/data.angular_velocity.x", "rpm.data"):
        assert read(bag.path).signals[name].times == pytest.approx(100 + SECONDS, abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_custom_types_and_arrays_that_change_length(kind, tmp_path):
    with Bag(tmp_path, kind, TYPES) as bag:
        for second, beams in enumerate([[1, 2], [3], [4, 5]], start=1):
            fields = bag.header(second), True, "bottom", np.array(beams, np.float32)
            bag.write("/dvl", second, bag.new("acme/Dvl", *fields))
    for path in (bag.path, bag.file):
        signals = read(path).signals
        assert list(signals) == ["dvl.valid", "dvl.beams[0]", "dvl.beams[1]"]
        assert signals["dvl.beams[0]"].values.tolist() == [1, 3, 4]
        assert signals["dvl.beams[1]"].values.tolist() == [2, 5]
        assert signals["dvl.beams[1]"].times.tolist() == [1, 3]


def test_a_bag_without_definitions_takes_them_from_msg_files(tmp_path):
    with Bag(tmp_path, "sqlite", TYPES) as bag:
        bag.write("/imu", 1, bag.imu(1))
        bag.write("/dvl", 1, bag.new("acme/Dvl", bag.header(1), True, "", np.ones(1, np.float32)))
    database = sqlite3.connect(bag.file)
    database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    database.close()
    recording = read(bag.path)
    assert "imu.orientation.w" in recording.signals
    assert "acme/msg/Dvl.msg" in recording.left_out["dvl"]
    (tmp_path / "acme/msg").mkdir(parents=True)
    (tmp_path / "acme/msg/Dvl.msg").write_text(DVL)
    assert read(bag.path).signals["dvl.beams[0]"].values.tolist() == [1]


def test_joints_go_by_name_and_other_frames_get_no_role(tmp_path):
    with Bag(tmp_path, "mcap") as bag:
        for second, names in enumerate([["top", "port"], ["port", "top"]], start=1):
            angles, none = np.array([len(name) for name in names], float), np.zeros(0)
            fields = bag.header(second), names, angles, none, none
            bag.write("/joints", second, bag.new("sensor_msgs/JointState", *fields))
            bag.write("/imu", second, bag.imu(second, frame="imu_ned"))
    signals = read(bag.path).signals
    assert signals["joints.top.position"].values.tolist() == [3, 3]
    assert signals["imu.angular_velocity.y"].role is None


@pytest.mark.parametrize("kind", ["ros1", "mcap"])
def test_images_and_unwanted_topics_are_not_read_from_the_disk(kind, tmp_path, monkeypatch):
    with Bag(tmp_path, kind, TYPES) as bag:
        pixels = np.zeros(300_000, np.uint8)
        for second in range(1, 41):
            image = bag.new("sensor_msgs/CompressedImage", bag.header(second), "png", pixels)
            bag.write("/camera", second, image)
            bag.write("/sonar", second, bag.new("acme/Sonar", pixels))
            bag.write("/imu", second, bag.imu(second))
            bag.write("/rpm", second, bag.new("std_msgs/Float64", second))
    sizes = []

    class Counted(io.FileIO):
        def read(self, size=-1):
            sizes.append(len(content := super().read(size)))
            return content

    plain_open = Path.open
    monkeypatch.setattr(
        Path, "open", lambda p, *a, **k: Counted(p) if p == bag.file else plain_open(p, *a, **k)
    )
    recording = read(bag.path, lambda stream: stream != "rpm")
    assert 0 < sum(sizes) < bag.file.stat().st_size / 20
    assert len(recording.signals["imu.orientation.w"].values) == 40
    assert {name.split(".")[0] for name in recording.signals} == {"imu"}
    assert set(recording.left_out) == {"camera", "sonar"}
    assert recording.notes == []


@pytest.mark.parametrize(
    ("kind", "compressed"), [("ros1", False), ("ros1", True), ("sqlite", False), ("mcap", False)]
)
def test_a_bag_that_was_cut_off_gives_its_beginning(kind, compressed, tmp_path):
    bag = write_imu(tmp_path, kind, compressed=compressed)
    content = bag.file.read_bytes()
    if kind != "ros1":  # as the recorder leaves it
        (bag.path / "metadata.yaml").unlink()
        bag.file.rename(bag.path / f"{kind}_0{bag.file.suffix}")
    bag.file.write_bytes(content[: int(0.7 * len(content))])
    recording = read(bag.path)
    values = recording.signals["imu/data.angular_velocity.x"].values
    assert 100 < len(values) < 300
    assert values.tolist() == list(range(len(values)))
    assert recording.notes == [CUT_OFF]


def test_messages_in_a_killed_recorders_journal_are_read(tmp_path):
    bag = write_imu(tmp_path, "sqlite")
    with contextlib.closing(sqlite3.connect(bag.file, isolation_level=None)) as recorder:
        recorder.execute("PRAGMA journal_mode = WAL")
        later = "SELECT topic_id, timestamp + 30000000000, data FROM messages WHERE topic_id = 2"
        recorder.execute(f"INSERT INTO messages (topic_id, timestamp, data) {later}")
        recording = read(bag.path)
    assert len(recording.signals["rpm.data"].values) == 600
    assert recording.notes == [CUT_OFF]


def test_a_folder_of_bags_is_not_one_bag(tmp_path):
    for name in ("dive_0.mcap", "dive_1.mcap"):
        (tmp_path / name).touch()
    assert reader_for(tmp_path) is None
