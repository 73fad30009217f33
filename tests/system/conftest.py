import resource

import pytest

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
