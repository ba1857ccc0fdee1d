import pytest

from sampan import _core


@pytest.fixture(params=_core.supported_isas(), scope="module")
def _each_isa(request):
    before = _core.active_isa()
    _core.set_isa(request.param)
    yield
    _core.set_isa(before)
