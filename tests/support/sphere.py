"""Writing SPHERE files as the LDC does."""

import io

import soundfile


def sphere_bytes(samples, rate=8000, **fields):
    """μ-law, from (frames,) or (frames, channels) on the ±1 scale."""
    raw = io.BytesIO()
    soundfile.write(raw, samples, rate, "ULAW", format="RAW")
    channels = samples.shape[1] if samples.ndim > 1 else 1
    fields = {"sample_count": len(samples), "channel_count": channels, "sample_rate": rate} | fields
    lines = ["NIST_1A", "   1024", *(f"{name} -i {value}" for name, value in fields.items())]
    lines += ["sample_n_bytes -i 1", "sample_byte_format -s1 1", "sample_coding -s4 ulaw", "end_head", ""]
    return "\n".join(lines).encode().ljust(1024) + raw.getvalue()
