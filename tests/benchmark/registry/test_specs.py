import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftcf.registry import Spec, expand

KEYS = st.from_regex(r"[a-z_]{1,6}", fullmatch=True)
VALUES = st.text("ab 1.,|=[]'\\/é", max_size=8)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_a_spec_survives_printing(values):
    spec = Spec("name", values)
    assert Spec.parse(str(spec)) == spec
    assert expand(str(spec)) == [str(spec)]


def test_a_grid_is_the_product_of_its_values():
    assert expand("m[a=1|2, b='x|y', c=p | q]") == [
        'm[a=1,b="x|y",c=p]',
        'm[a=1,b="x|y",c=q]',
        'm[a=2,b="x|y",c=p]',
        'm[a=2,b="x|y",c=q]',
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cannot read"),
        ("m[a", "cannot read"),
        ("m[a]", "key=value"),
        ("m[a=1,a=2]", "twice"),
        ("m[a=1|2]", "several"),
    ],
)
def test_a_bad_spec_is_explained(text, message):
    with pytest.raises(ValueError, match=message):
        Spec.parse(text)


def test_a_huge_grid_is_refused_before_it_is_built():
    with pytest.raises(ValueError, match="limit"):
        expand("m[" + ",".join(f"k{index}=1|2" for index in range(60)) + "]")
