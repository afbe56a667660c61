from xml.etree import ElementTree

from hypothesis import example, given
from hypothesis import strategies as st

from steamstore.items import Kind, ProductKey
from steamstore.sandbox.banners import banner_svg
from steamstore.sandbox.store import Store

SHAPES = {"svg", "title", "linearGradient", "stop", "rect", "g", "circle", "path", "text"}


@given(st.sampled_from(Kind), st.text(st.characters(), max_size=300))
@example(Kind.APP, '</text><script>alert("x")</script>\x00\ud800')
@example(Kind.APP, "")
def test_any_title_gives_the_same_inert_picture(kind, title):
    svg = banner_svg(ProductKey(kind, 7), title)
    root = ElementTree.fromstring(svg.encode())
    assert (root.get("width"), root.get("height")) == ("460", "215")
    assert {node.tag.partition("}")[2] for node in root.iter()} <= SHAPES
    assert svg == banner_svg(ProductKey(kind, 7), title)


def test_every_title_in_the_catalogue_is_lettered_in_full():
    for product in Store().products.values():
        lines = ElementTree.fromstring(banner_svg(product.key, product.title)).iterfind("{*}g/{*}text")
        assert "".join(line.text for line in lines).replace(" ", "") == product.title.replace(" ", "")
