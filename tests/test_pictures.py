import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, ColorTrc
from footage import RED
from hypothesis import given
from hypothesis import strategies as st

from gerund.video.sampling import FrameSpec, Framing
from gerund.video.transforms import FrameTransform

# The scaler takes other paths where a side stays, halves or doubles.
sides = st.sampled_from([112, 224, 448]) | st.integers(1, 300).map(lambda half: 2 * half)
framings = st.builds(Framing, st.just(224), st.sampled_from(["squash", "crop"]))


def filled(width, height, pixel_format, colorspace=Colorspace.ITU601):
    frame = av.VideoFrame.from_ndarray(np.full((height, width, 3), RED, np.uint8))
    return frame.reformat(
        format=pixel_format, dst_colorspace=colorspace, dst_color_range=ColorRange.MPEG
    )


@given(sides, sides, framings, st.sampled_from(["yuv420p", "yuv422p10le", "yuv444p", "nv12"]))
def test_colours_survive_at_any_size(width, height, framing, pixel_format):
    picture = FrameTransform(FrameSpec(1, framing)).apply(filled(width, height, pixel_format))

    assert picture.shape == (224, 224, 3)
    assert np.abs(picture - np.array(RED)).max() <= 3


@given(sides, sides, framings)
def test_hdr_colours_are_the_same_at_any_size(width, height, framing):
    frames = [filled(*size, "yuv420p10le") for size in ((width, height), (640, 360))]
    for frame in frames:
        frame.color_trc = ColorTrc.ARIB_STD_B67

    picture, usual = (
        FrameTransform(FrameSpec(1, framing)).apply(frame).astype(int) for frame in frames
    )

    assert np.abs(picture - usual).max() <= 3


def test_untagged_hd_is_read_as_bt709():
    frame = filled(1280, 720, "yuv420p", Colorspace.ITU709)
    frame.colorspace = 2

    assert (
        np.abs(
            FrameTransform(FrameSpec(1, Framing(224, "crop"))).apply(frame) - np.array(RED)
        ).max()
        <= 3
    )
