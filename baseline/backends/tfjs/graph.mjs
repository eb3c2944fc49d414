// Running a valid WebNN graph with TensorFlow.js, one operator after another.
import { ELEMENTWISE } from "./elementwise.mjs";
import { decliningOnLimits, tf, Unsupported } from "./engine.mjs";
import { IMAGES } from "./images.mjs";
import { MOVEMENT } from "./movement.mjs";
import { REDUCTIONS } from "./reductions.mjs";
import { decodeTensor, unsupportedType } from "./tensors.mjs";

// Each function takes the arguments of its MLGraphBuilder method, with tensors for operands.
const OPERATORS = { ...ELEMENTWISE, ...MOVEMENT, ...REDUCTIONS, ...IMAGES };
const LOGICAL_OPERATORS = ["logicalAnd", "logicalOr", "logicalXor", "logicalNot", "reduceAll", "reduceAny"];
// The parameters whose string values are not the names of operands.
const NOT_OPERANDS = ["label", "dataType", "outputDataType", "mode", "method", "layout", "inputLayout", "filterLayout",
  "outputShapeRounding", "minValue", "maxValue", "value", "extrapolationValue", "alpha", "beta", "epsilon"];

/** A graph that can run several times. Its constants stay in the engine between runs, as in an application. */
export class BuiltGraph {
  constants = new Map();

  constructor(graph) {
    this.graph = graph;
  }

  /** Run the graph, and return `read(tensor)` for each output. All tensors but the constants are then released. */
  async run(inputs, read, stored) {
    tf.engine().startScope();
    try {
      return await Promise.all(this.compute(inputs, stored).map(read));
    } finally {
      tf.engine().endScope([...this.constants.values()]);
    }
  }

  /** Run the graph, and return its output tensors in order. `stored` gives the bytes of a binary tensor. */
  compute(inputs, stored) {
    for (const { name } of this.graph.operators) {
      if (!Object.hasOwn(OPERATORS, name)) throw new Unsupported(`TensorFlow.js has no kernel for ${name}`);
    }
    const operands = new Map(this.constants);
    for (const [name, tensor] of Object.entries(inputs)) {
      operands.set(name, decodeTensor(tensor, stored));
      if (tensor.constant) this.constants.set(name, operands.get(name));
    }
    return this.outputsFrom(operands);
  }

  /** Run the operators on `operands`, a map of the input tensors by name, and return the output tensors in order. */
  outputsFrom(operands) {
    runOperators(this.graph, operands);
    return this.graph.outputs.map((name) => operands.get(name));
  }

  dispose() {
    for (const tensor of this.constants.values()) tensor.dispose();
  }
}

function runOperators(graph, operands) {
  for (const node of graph.operators) {
    const resolve = (key, value) => {
      if (key === "options") return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, resolve(k, v)]));
      if (key === "inputs") return value.map((name) => resolve("input", name));
      if (typeof value !== "string" || NOT_OPERANDS.includes(key)) return value;
      const tensor = operands.get(value);
      if (tensor.dtype === "bool" && !boolSuffices(node, key, graph.inputs, value)) throw unsupportedType("uint8");
      return tensor;
    };
    const values = node.arguments.flatMap(Object.entries).map(([key, value]) => resolve(key, value));
    const results = [decliningOnLimits(() => OPERATORS[node.name](...values))].flat();
    [node.outputs].flat().forEach((name, i) => operands.set(name, results[i]));
  }
}

/** Return whether bool can stand for a uint8 operand: the node only tests it for zero, or it is already 0 or 1. */
function boolSuffices(node, key, inputs, name) {
  if (node.name === "cast") return !Object.hasOwn(inputs, name);
  return LOGICAL_OPERATORS.includes(node.name) || key === "condition";
}
