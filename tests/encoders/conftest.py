import pytest

from tests.encoders.support import save_elmo, save_model


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def gpt(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("gpt"), "gpt2")


@pytest.fixture(scope="session")
def elmo(tmp_path_factory):
    return save_elmo(tmp_path_factory.mktemp("elmo"))
