"""Converting a float32 model with ONNX Runtime's own tools."""

import copy
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
from onnx import ModelProto

from baseline.core.data_types import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it would contact its makers on import

from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

KINDS = ("float16", "qdq", "qoperator", "dynamic", "4bit")


def reader_of(inputs: Mapping[str, Array]) -> quantization.CalibrationDataReader:
    """Return a reader that gives ONNX Runtime's tools one set of inputs."""

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        runs = iter([dict(inputs)])

        def get_next(self) -> dict[str, Array] | None:
            return next(self.runs, None)

    return Reader()


def convert(original: ModelProto, kind: str, inputs: Mapping[str, Array], keep: Sequence[str] = ()) -> ModelProto:
    """Return a model in one of `KINDS`, calibrated on `inputs`. The nodes named in `keep` are not converted."""
    model, keep = copy.deepcopy(original), list(keep)
    if kind == "float16":
        model = convert_float_to_float16(model, keep_io_types=True, node_block_list=keep)
    elif kind == "4bit":
        quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True, nodes_to_exclude=keep)
        quantizer.process()
        model = quantizer.model.model
    else:
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(model, path := Path(folder, "model.onnx"))
            _quantize(path, result := Path(folder, "quantized.onnx"), kind, inputs, keep)
            model = onnx.load(result)
    tidied = OnnxModel(model)
    if kind == "float16":
        tidied.remove_cascaded_cast_nodes()  # those between two nodes that are kept
    tidied.topological_sort()
    sorted_model: ModelProto = tidied.model
    return sorted_model


def _quantize(path: Path, result: Path, kind: str, inputs: Mapping[str, Array], keep: list[str]) -> None:
    if kind == "dynamic":
        quantization.quantize_dynamic(path, result, nodes_to_exclude=keep)
    elif kind == "qdq":
        quantization.quantize_static(path, result, reader_of(inputs), nodes_to_exclude=keep)
    else:  # with unsigned weights, since ONNX Runtime's products of mixed signs saturate on some CPUs
        form, byte = quantization.QuantFormat.QOperator, quantization.QuantType.QUInt8
        options = {"quant_format": form, "activation_type": byte, "weight_type": byte, "nodes_to_exclude": keep}
        quantization.quantize_static(path, result, reader_of(inputs), **options)
