"""The calls into LiteRT. Reproducers copy these functions, so they must use nothing from this package."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def serialize(tensors: list[Any], operators: list[Any], inputs: list[int], outputs: list[int]) -> bytes:
    """Return the .tflite flatbuffer of a model. `inputs` and `outputs` are indices into `tensors`."""

    def table(kind: str, **fields: Any) -> Any:
        made = getattr(schema, kind + "T")()
        vars(made).update(fields)
        return made

    graph = table("SubGraph", tensors=[], operators=[], inputs=inputs, outputs=outputs)
    model = table("Model", version=3, subgraphs=[graph], operatorCodes=[], buffers=[table("Buffer")])
    for i, tensor in enumerate(tensors):
        data_type = getattr(schema.TensorType, tensor["type"].upper())
        graph.tensors.append(table("Tensor", name=f"t{i}", type=data_type, shape=tensor["shape"], hasRank=True))
        if "quantization" in tensor:
            graph.tensors[i].quantization = table("QuantizationParameters", **tensor["quantization"])
        if "data" in tensor:
            graph.tensors[i].buffer = len(model.buffers)
            data = np.frombuffer(tensor["data"].tobytes(), "uint8")
            if tensor["type"] in ("int4", "uint4"):  # two in a byte, low bits first
                data = data[::2] & 15 | np.pad(data[1::2], (0, data.size % 2)) << 4
            model.buffers.append(table("Buffer", data=data))
    for i, (builtin, reads, writes, options_table, options) in enumerate(operators):
        code = getattr(schema.BuiltinOperator, builtin)
        version = 2 if builtin == "BROADCAST_TO" else 1  # the lowest version that the engine registers
        model.operatorCodes.append(
            table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127), version=version)
        )
        graph.operators.append(table("Operator", opcodeIndex=i, inputs=reads, outputs=writes))
        if options_table:
            graph.operators[i].builtinOptionsType = getattr(schema.BuiltinOptions, options_table)
            graph.operators[i].builtinOptions = table(options_table, **options)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def load(
    tensors: list[Any],
    operators: list[Any],
    inputs: dict[str, int],
    outputs: dict[str, int],
    xnnpack: bool,
    threads: int,
) -> Any:
    """Load a model into an interpreter, and return a function from inputs to outputs, both by name."""
    model = serialize(tensors, operators, list(inputs.values()), list(outputs.values()))
    resolver = OpResolverType.BUILTIN if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=model, num_threads=threads, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    carriers = {"int4": "int8", "uint4": "uint8"}  # the Python binding passes 4-bit values in these types

    def read(index: int) -> Any:
        array, declared = np.asarray(interpreter.get_tensor(index)), tensors[index]["type"]
        return array.astype(declared) if array.dtype.name == carriers.get(declared) else array

    def run(feeds: Any) -> dict[str, Any]:
        for name, index in inputs.items():
            interpreter.set_tensor(index, np.asarray(feeds[name], carriers.get(tensors[index]["type"]), order="C"))
        interpreter.invoke()
        return {name: read(index) for name, index in outputs.items()}

    return run
