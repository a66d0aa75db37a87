"""The numbers in a ROS message, and what the standard messages say about them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from auv_envs.data.readers.formats.common import MAX_ARRAY
from auv_envs.data.readers.formats.ros_records import Topic
from auv_envs.data.readers.quaternions import ATTITUDE
from auv_envs.text import read_text

# For each field of a message, its unit and its role.
Standard = Mapping[str, tuple[str | None, str | None]]

_TIME = "builtin_interfaces/msg/Time"
_NOT_MEASURED = ("std_msgs/msg/Header", "std_msgs/msg/MultiArrayLayout", _TIME)


def _vector(field: str, unit: str, roles: str = "") -> Standard:
    return {
        f"{field}.{axis}": (unit, roles[index] if roles else None)
        for index, axis in enumerate("xyz")
    }


def _attitude(field: str) -> Standard:
    return {f"{field}.{part}": (None, ATTITUDE) for part in "wxyz"}


# What REP 103 and each type's definition fix.
STANDARD: dict[str, Standard] = {
    "sensor_msgs/msg/Imu": {
        **_attitude("orientation"),
        **_vector("angular_velocity", "rad/s", "pqr"),
        **_vector("linear_acceleration", "m/s²"),
    },
    "nav_msgs/msg/Odometry": {
        **_attitude("pose.pose.orientation"),
        **_vector("pose.pose.position", "m"),
        "pose.pose.position.z": ("m", "depth"),
        **_vector("twist.twist.linear", "m/s", "uvw"),
        **_vector("twist.twist.angular", "rad/s", "pqr"),
    },
    "geometry_msgs/msg/PoseStamped": _vector("pose.position", "m"),
    "geometry_msgs/msg/PoseWithCovarianceStamped": _vector("pose.pose.position", "m"),
    "geometry_msgs/msg/Twist": {**_vector("linear", "m/s"), **_vector("angular", "rad/s")},
    "geometry_msgs/msg/TwistStamped": {
        **_vector("twist.linear", "m/s"),
        **_vector("twist.angular", "rad/s"),
    },
    "geometry_msgs/msg/TwistWithCovarianceStamped": {
        **_vector("twist.twist.linear", "m/s"),
        **_vector("twist.twist.angular", "rad/s"),
    },
    "sensor_msgs/msg/FluidPressure": {"fluid_pressure": ("Pa", None)},
    "sensor_msgs/msg/Temperature": {"temperature": ("°C", None)},
    "sensor_msgs/msg/Range": {"range": ("m", None)},
    "sensor_msgs/msg/BatteryState": {"voltage": ("V", None), "current": ("A", None)},
}


def typestores_for(topic: Topic, folder: Path) -> list[Typestore]:
    """The sets of types that may decode a topic, the likeliest first.

    Before ROS 2 Iron, an SQLite bag held no definitions. The standard types of the newest and the
    oldest release stand in, with any PACKAGE/msg/TYPE.msg files in `folder` or beside it.
    """
    if topic.definition:
        store = get_typestore(Stores.EMPTY)
        store.register(_defined_types(topic))
        return [store]
    stores = [get_typestore(Stores.LATEST), get_typestore(Stores.ROS2_DASHING)]
    if topic.message_type not in stores[0].types:
        for path in [*folder.glob("*/msg/*.msg"), *folder.parent.glob("*/msg/*.msg")]:
            name = f"{path.parents[1].name}/msg/{path.stem}"
            if name not in stores[0].types:
                stores[0].register(get_types_from_msg(read_text(path), name))
    return [store for store in stores if topic.message_type in store.types]


def _defined_types(topic: Topic) -> dict[str, Any]:
    if not re.search(r"^\s*module \w+\s*{", topic.definition, re.MULTILINE):
        return get_types_from_msg(topic.definition, topic.message_type)
    types: dict[str, Any] = {}
    for text in re.split(r"={80}\nIDL: .*\n", topic.definition):
        if text.strip():
            types |= get_types_from_idl(text)
    return types


def stamp_of(message: Any) -> float:
    """The seconds that a message is stamped with, or 0."""
    if getattr(message, "transforms", None):
        message = message.transforms[0]
    stamp = getattr(getattr(message, "header", message), "stamp", None)
    if stamp is None or getattr(stamp, "__msgtype__", None) != _TIME:
        return 0.0
    return float(stamp.sec + stamp.nanosec * 1e-9)


def numbers_of(message: Any) -> dict[str, float]:
    """The numbers in a message, by their path, such as `pose.position.x` or `data[2]`."""
    numbers: dict[str, float] = {}
    # Two standard types list named things, in an order that changes from message to message.
    if message.__msgtype__ == "sensor_msgs/msg/JointState":
        for field in ("position", "velocity", "effort"):
            for joint, value in zip(message.name, getattr(message, field), strict=False):
                numbers[f"{joint}.{field}"] = value
    elif message.__msgtype__.endswith(("/TFMessage", "/tfMessage")):
        for link in message.transforms:
            _collect(link.transform, link.child_frame_id.strip("/"), numbers)
    else:
        _collect(message, "", numbers)
    return numbers


def _collect(value: Any, path: str, numbers: dict[str, float]) -> None:
    if isinstance(value, int | float):
        numbers[path] = value
    elif isinstance(value, np.ndarray | list):
        if len(value) <= MAX_ARRAY and not path.endswith("covariance"):
            elements = value.tolist() if isinstance(value, np.ndarray) else value
            for index, element in enumerate(elements):
                _collect(element, f"{path}[{index}]", numbers)
    elif not isinstance(value, str) and value.__msgtype__ not in _NOT_MEASURED:
        for field, part in vars(value).items():
            if not hasattr(type(value), field):  # or else it is one of the type's constants
                _collect(part, f"{path}.{field}" if path else field, numbers)
