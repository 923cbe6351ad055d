"""The views that need a model, which is the scripted stand-in."""

import pytest
from playwright.sync_api import expect

from tests.support.model_server import ModelServer, Say
from tests.support.stack import Stack
from tests.web.browser import Site


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def site(tmp_path_factory, model):
    with Stack(tmp_path_factory.mktemp("web") / "home", **model.settings) as stack:
        yield Site(stack)
