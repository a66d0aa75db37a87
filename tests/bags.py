"""Writing ROS bags for tests, with rosbags' own writers."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

KINDS = ("ros1", "sqlite", "mcap")
EPOCH = 1_750_000_000.0  # s


class Bag:
    """A bag that is being written. `types` maps the names of custom types to their definitions."""

    def __init__(self, folder, kind, types=None, compressed=False):
        self.is_ros1 = kind == "ros1"
        self.store = get_typestore(Stores.ROS1_NOETIC if self.is_ros1 else Stores.LATEST)
        for name, definition in (types or {}).items():
            self.store.register(get_types_from_msg(definition, name))
        self.path = folder / (f"{kind}.bag" if self.is_ros1 else kind)
        if self.is_ros1:
            self.writer = rosbag1.Writer(self.path)
            self.writer.chunk_threshold = 20_000
            if compressed:
                self.writer.set_compression(rosbag1.Writer.CompressionFormat.LZ4)
        else:
            plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
            self.writer = rosbag2.Writer(self.path, version=9, storage_plugin=plugin)
            if compressed:
                mode = rosbag2.CompressionMode["STORAGE" if kind == "mcap" else "FILE"]
                self.writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        self.connections = {}

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    @property
    def file(self):
        return self.path if self.is_ros1 else next(self.path.glob("*.[dm][bc]*"))

    def new(self, name, *fields):
        package, kind = name.split("/")
        return self.store.types[f"{package}/msg/{kind}"](*fields)

    def header(self, seconds, frame="base_link"):
        stamp = self.new("builtin_interfaces/Time", *divmod(round(seconds * 1e9), 10**9))
        fields = (0, stamp, frame) if self.is_ros1 else (stamp, frame)
        return self.new("std_msgs/Header", *fields)

    def vector(self, values):
        return self.new("geometry_msgs/Vector3", *values)

    def imu(self, seconds, xyzw=(0, 0, 0, 1), rates=(0, 0, 0), frame="base_link"):
        unknown = np.zeros(9)
        return self.new(
            "sensor_msgs/Imu",
            self.header(seconds, frame),
            *(self.new("geometry_msgs/Quaternion", *xyzw), unknown),
            *(self.vector(rates), unknown),
            *(self.vector((0, 0, 9.81)), unknown),
        )

    def write(self, topic, arrival, message):
        kind = message.__msgtype__
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        encode = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        self.writer.write(self.connections[topic], round(arrival * 1e9), encode(message, kind))
