"""The axes of a grid."""

from dataclasses import dataclass, field, fields

CLEAN = "clean"


@dataclass(frozen=True)
class Condition:
    """What is done to clean speech. The grid, labels, folder names and columns all derive from these fields.

    A field with a `key` is an axis: that key of a run lists its values, and its default means "not applied".
    """

    noise: str = CLEAN
    snr_db: float | None = None
    channel: str = field(default="none", metadata={"key": "channels"})
    room: str = field(default="none", metadata={"key": "rooms"})
    """The impulse response that the speech went through."""
    draw: int = 0
    """Which of several independent noise excerpts."""
    premixed: bool = False

    @property
    def noisy(self) -> bool:
        return self.noise != CLEAN

    @property
    def level(self) -> str:
        """Such as `10 dB`."""
        if self.snr_db is None:
            return "no SNR" if self.noisy else CLEAN
        return f"{self.snr_db:zg} dB".replace("-", "−")

    @property
    def path(self) -> str:
        """What the speech goes through besides noise, such as `channel mirs, room hall`."""
        return ", ".join(f"{axis} {value}" for axis, value in self._applied.items())

    @property
    def setting(self) -> str:
        """The noise and the path."""
        return ", ".join(filter(None, [self.noise, self.path]))

    @property
    def label(self) -> str:
        """Such as `white, channel mirs at 10 dB`. Draws share one."""
        return self.setting if self.snr_db is None else f"{self.setting} at {self.level}"

    @property
    def stem(self) -> str:
        """For a folder, such as `white_10dB_mirs`."""
        parts = [self.noise] if self.snr_db is None else [self.noise, f"{self.snr_db:g}dB"]
        parts += [
            value if isinstance(value, str) else f"{axis}{value}" for axis, value in self._applied.items()
        ]
        return "_".join([*parts, f"draw{self.draw}"] if self.draw else parts)

    def __str__(self) -> str:
        return f"{self.label}, draw {self.draw}" if self.draw else self.label

    @property
    def _applied(self) -> dict[str, object]:
        return {axis: value for axis in AXES if (value := getattr(self, axis)) != getattr(Condition, axis)}


AXES = {each.name: each.metadata["key"] for each in fields(Condition) if "key" in each.metadata}
"""By field: the key of a run that lists its values."""
