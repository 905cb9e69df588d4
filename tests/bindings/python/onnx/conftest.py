"""What the tests of ONNX share."""

import pytest
import tarry


@pytest.fixture
def load(tmp_path):
    def load(model):
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return tarry.load_onnx(tmp_path / "model.onnx")

    return load
