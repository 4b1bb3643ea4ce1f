"""Writes onnx/model.onnx for the weights of microsoft/resnet-50, without torch. Usage: resnet.py MODEL TARGET"""

import json
import sys
from pathlib import Path

from onnx import TensorProto, helper, numpy_helper, save
from safetensors.numpy import load_file

SOURCE, TARGET = map(Path, sys.argv[1:])
WEIGHTS = {name: values for name, values in load_file(SOURCE / "model.safetensors").items() if values.ndim > 0}
nodes = []


def node(kind: str, *inputs: str, **attributes: object) -> str:
    nodes.append(helper.make_node(kind, inputs, [f"node{len(nodes)}"], **attributes))
    return nodes[-1].output[0]


def convolve(x: str, layer: str, stride: int = 1) -> str:
    weight = f"{layer}.convolution.weight"
    x = node("Conv", x, weight, strides=[stride] * 2, pads=[WEIGHTS[weight].shape[-1] // 2] * 4)
    moments = (f"{layer}.normalization.{part}" for part in ["weight", "bias", "running_mean", "running_var"])
    return node("BatchNormalization", x, *moments)


x = node("Relu", convolve("pixel_values", "resnet.embedder.embedder", 2))
x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
for stage, depth in enumerate(json.loads((SOURCE / "config.json").read_text())["depths"]):
    for block in range(depth):
        name, stride = f"resnet.encoder.stages.{stage}.layers.{block}", 2 if stage > 0 and block == 0 else 1
        shortcut = convolve(x, f"{name}.shortcut", stride) if block == 0 else x
        x = node("Relu", convolve(node("Relu", convolve(x, f"{name}.layer.0")), f"{name}.layer.1", stride))
        x = node("Relu", node("Add", convolve(x, f"{name}.layer.2"), shortcut))
node("Gemm", node("Flatten", node("GlobalAveragePool", x)), "classifier.1.weight", "classifier.1.bias", transB=1)
nodes[-1].output[0] = "logits"

ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in ["pixel_values", "logits"]]
graph = helper.make_graph(nodes, "resnet", *ends, [numpy_helper.from_array(own, name) for name, own in WEIGHTS.items()])
(TARGET / "onnx").mkdir(parents=True)
save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), TARGET / "onnx/model.onnx")
