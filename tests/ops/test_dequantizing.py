"""dequantizeLinear to float32, against NumPy's float64, in which these products are exact."""

import ml_dtypes
import numpy as np
import pytest

import baseline


@pytest.mark.parametrize("data_type", ["int8", "uint8", "int4"])
def test_dequantizing_to_float32_rounds_the_exact_product_once(data_type):
    limits, random = ml_dtypes.iinfo(data_type), np.random.default_rng(0)
    x, zero = random.integers(limits.min, limits.max, (2, 20_000), endpoint=True)
    scale = np.abs(random.integers(1 << 32, size=x.size, dtype=np.uint32).view(np.float32))  # subnormal to huge
    for usable in np.where(np.isfinite(scale), scale, 1), np.where(x == zero, np.inf, scale):
        with np.errstate(all="ignore"):
            want = ((x - zero) * usable.astype(np.float64)).astype(np.float32)
        got = baseline.dequantize_linear(x.astype(data_type), usable, zero.astype(data_type))
        assert got.tobytes() == np.where(np.isnan(want), np.float32(np.nan), want).tobytes()
