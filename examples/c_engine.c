/* A starter for an engine in C. You write only kernels, and c_engine.py calls them. From the root of the repository:
 *
 *     cc -shared -fPIC -o kernels.so examples/c_engine.c
 *     baseline validate --backend examples.c_engine:CEngine --set library=kernels.so
 *
 * A kernel is named webnn_ and the operator's name. It takes all the parameters that docs/api/operators.md lists, in that
 * order, except label and out_of_bounds, and then the outputs, which are already allocated. Defaults are filled in.
 *
 *     operand                      const Tensor *, or NULL if it is absent
 *     integer or boolean           int64_t
 *     other number                 double; NaN for an absent bound of clamp
 *     string                       const char *
 *     list of numbers              const Tensor * of int64 (of double for scales), or NULL; split's count has rank 0
 *     list of operands or strings  an array of pointers that ends with NULL
 *
 * It returns NULL, or a reason to decline the call. It gets only valid calls, but an index may be out of range.
 */
#include <stdint.h>
#include <string.h>

typedef struct {
    void *data; /* in row-major order */
    const char *type; /* such as "float32" */
    const int64_t *shape;
    int64_t rank, count, element_size;
} Tensor;

static int is(const Tensor *tensor, const char *type) { return strcmp(tensor->type, type) == 0; }

const char *webnn_leakyRelu(const Tensor *input, double alpha, Tensor *output) {
    if (!is(input, "float32")) return "only float32";
    const float *x = input->data;
    float *y = output->data;
    for (int64_t i = 0; i < input->count; i++) y[i] = x[i] < 0 ? (float)alpha * x[i] : x[i];
    return NULL;
}

const char *webnn_gather(const Tensor *input, const Tensor *indices, int64_t axis, Tensor *output) {
    if (!is(indices, "int32")) return "only int32 indices";
    int64_t size = input->shape[axis], outer = 1, row_bytes = input->element_size;
    for (int64_t i = 0; i < axis; i++) outer *= input->shape[i];
    for (int64_t i = axis + 1; i < input->rank; i++) row_bytes *= input->shape[i];
    char *y = output->data;
    for (int64_t i = 0; i < outer; i++) {
        for (int64_t j = 0; j < indices->count; j++, y += row_bytes) {
            int64_t index = ((const int32_t *)indices->data)[j];
            index = index < -size ? -size : index >= size ? size - 1 : index;
            if (index < 0) index += size;
            memcpy(y, (const char *)input->data + (i * size + index) * row_bytes, row_bytes);
        }
    }
    return NULL;
}
