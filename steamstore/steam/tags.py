"""The names of tags, which search rows give only as ids."""

from steamstore.errors import ShapeError
from steamstore.steam.document import tidy
from steamstore.steam.fields import json_array, number, read_entries, typed


def read_tag_names(body: bytes) -> dict[int, str]:
    """From a reply of `/tagdata/populartags/`."""
    return dict(read_entries(json_array(body), _read_tag))


def _read_tag(entry: object) -> tuple[int, str]:
    fields = entry if type(entry) is dict else {}
    tag_id, name = number(fields, "tagid"), tidy(typed(fields, "name", str))
    if not (tag_id and name):
        raise ShapeError("a tag has no tagid or no name")
    return tag_id, name
