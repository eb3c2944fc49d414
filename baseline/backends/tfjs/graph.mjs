// Running a valid graph, one operator after another.
import { ELEMENTWISE } from "./elementwise.mjs";
import { heedingLimits, tf, Unsupported } from "./engine.mjs";
import { FOLDS } from "./folds.mjs";
import { IMAGES } from "./images.mjs";
import { MOVEMENT } from "./movement.mjs";
import { decodeTensor, encodeTensor, lacks } from "./tensors.mjs";

// Each takes the arguments of its MLGraphBuilder method, with tensors for operands.
const OPERATORS = { ...ELEMENTWISE, ...MOVEMENT, ...FOLDS, ...IMAGES };
const TAKE_TRUTH = ["logicalAnd", "logicalOr", "logicalXor", "logicalNot", "reduceAll", "reduceAny"];
// Among the operators above, these are the only strings that do not name an operand.
const NOT_OPERANDS = ["label", "dataType", "outputDataType", "mode", "method", "layout", "inputLayout", "filterLayout",
  "outputShapeRounding", "minValue", "maxValue", "value", "extrapolationValue", "alpha", "beta", "epsilon"];

/** As in an application, the constants stay in the engine from one run to the next. */
export class BuiltGraph {
  constants = new Map();

  constructor(graph) {
    this.graph = graph;
  }

  run(inputs, stored, outgoing) {
    tf.engine().startScope();
    try {
      const outputs = this.compute(inputs, stored);
      return Object.fromEntries(outputs.map((tensor, i) => [this.graph.outputs[i], encodeTensor(tensor, outgoing)]));
    } finally {
      tf.engine().endScope([...this.constants.values()]);
    }
  }

  compute(inputs, stored) {
    for (const { name } of this.graph.operators) {
      if (!Object.hasOwn(OPERATORS, name)) throw new Unsupported(`TensorFlow.js has no kernel for ${name}`);
    }
    const operands = new Map(this.constants);
    for (const [name, tensor] of Object.entries(inputs)) {
      operands.set(name, decodeTensor(tensor, stored));
      if (tensor.constant) this.constants.set(name, operands.get(name));
    }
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
      if (operands.get(value).dtype === "bool" && !boolSuffices(node, key, graph.inputs, value)) throw lacks("uint8");
      return operands.get(value);
    };
    const values = node.arguments.flatMap(Object.entries).map(([key, value]) => resolve(key, value));
    const results = [heedingLimits(() => OPERATORS[node.name](...values))].flat();
    [node.outputs].flat().forEach((name, i) => operands.set(name, results[i]));
  }
}

/** Whether only an operand's truth is read, or it was computed and so is 0 or 1. */
function boolSuffices(node, key, inputs, name) {
  if (node.name === "cast") return !Object.hasOwn(inputs, name);
  return TAKE_TRUTH.includes(node.name) || key === "condition";
}
