"""Images that come from other programs."""

import base64

from rolltop.core.entries import Image
from rolltop.core.errors import RolltopError
from rolltop.core.tools import Blobs
from rolltop.tools.read import IMAGE, IMAGE_LIMIT


def keep_image(blobs: Blobs, encoded: str) -> Image:
    """Takes base64. A provider would refuse every later request over one bad image, so only the bytes are believed."""
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        data = b""
    kind = IMAGE.match(data)
    if kind is None:
        raise RolltopError("The image is not PNG, JPEG, GIF or WebP.")
    if len(data) > IMAGE_LIMIT:
        raise RolltopError(f"The image is over {IMAGE_LIMIT / 1e6} MB, which models do not take.")
    return Image(blobs.put(data), f"image/{kind.lastgroup}")
