"""Pictures, in a size and format that every provider takes."""

import base64
import io
import math
import re

from chatcore.errors import FileError
from chatcore.history.messages import Attachment

# Anthropic's standard limits are the tightest: it would scale a larger picture down itself.
LONGEST_SIDE = 1568
MOST_PIXELS = 1_150_000
MAX_SOURCE_PIXELS = 80_000_000

_LARGEST_PNG_BYTES = 700_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|....ftypavi[fs]",
    re.DOTALL,
)
_THUMBNAIL_SIZE = (320, 160)
_PATCH_SIDE = 28
_LEAST_TOKENS = 260


def is_picture(data: bytes) -> bool:
    return bool(_SIGNATURE.match(data))


def picture_tokens(picture: Attachment) -> int:
    """What Claude charges, by patch, and for a small one what a tile costs at OpenAI or Google."""
    if not picture.is_picture:
        return 0
    patches = math.ceil(picture.width / _PATCH_SIDE) * math.ceil(picture.height / _PATCH_SIDE)
    return max(patches, _LEAST_TOKENS)


def picture_from(name: str, data: bytes) -> Attachment:
    """Upright and scaled. Only the pixels are kept, so a photo's place and time are not sent."""
    from PIL import Image, ImageOps

    try:
        source = Image.open(io.BytesIO(data), formats=_FORMATS)
        if source.width * source.height > MAX_SOURCE_PIXELS:
            raise Image.DecompressionBombError
        upright = ImageOps.exif_transpose(source).convert("RGBA")
    except Image.DecompressionBombError:
        limit = MAX_SOURCE_PIXELS // 1_000_000
        raise FileError(f"{name} has more than {limit} megapixels. Crop it first.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise FileError(f"{name} is a damaged picture. Save it again as PNG or JPEG.") from error
    width, height = upright.size
    scale = min(1, LONGEST_SIDE / max(width, height), math.sqrt(MOST_PIXELS / (width * height)))
    size = max(int(width * scale), 1), max(int(height * scale), 1)
    scaled = upright.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
    # Some servers drop transparency, which would leave dark lines on black.
    picture = Image.new("RGB", size, "white")
    picture.paste(scaled, mask=scaled)
    picture.save(file := io.BytesIO(), "PNG")
    is_photo = file.tell() > _LARGEST_PNG_BYTES
    if is_photo:
        picture.save(file := io.BytesIO(), "JPEG", quality=88)
    encoded = base64.b64encode(file.getvalue()).decode()
    return Attachment(name, "", "image/jpeg" if is_photo else "image/png", encoded, *size)


def thumbnail_of(picture: Attachment) -> str:
    """A small JPEG as a data: address. Empty for a text, or a loaded picture that is damaged."""
    from PIL import Image

    try:
        small = Image.open(io.BytesIO(base64.b64decode(picture.data)), formats=("PNG", "JPEG"))
        small.thumbnail(_THUMBNAIL_SIZE)
        small.convert("RGB").save(file := io.BytesIO(), "JPEG", quality=80)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return ""
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
