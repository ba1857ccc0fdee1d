"""The settings of `Config` that choose among Paddle's engines, passes and logs.

Sampan has one engine, so these change nothing; some can be read back.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence


class EngineSwitches:
    _mkldnn = True
    _ir_optim = True
    _new_ir = False
    _quiet = False
    _feed_fetch_ops = False

    def enable_mkldnn(self) -> None:
        """Changes only `mkldnn_enabled`."""
        self._mkldnn = True

    def disable_mkldnn(self) -> None:
        """Changes only `mkldnn_enabled`."""
        self._mkldnn = False

    def mkldnn_enabled(self) -> bool:
        """As last set."""
        return self._mkldnn

    def disable_mkldnn_fc_passes(self) -> None:
        """Sampan has passes of its own."""

    def set_mkldnn_cache_capacity(self, capacity: int = 0) -> None:
        """Plans are cached up to a fixed bound."""

    def set_mkldnn_op(self, operators: Collection[str], /) -> None:
        """Every operator runs on Sampan's own kernels."""

    enable_onednn = enable_mkldnn
    disable_onednn = disable_mkldnn
    onednn_enabled = mkldnn_enabled
    disable_onednn_fc_passes = disable_mkldnn_fc_passes
    set_onednn_cache_capacity = set_mkldnn_cache_capacity
    set_onednn_op = set_mkldnn_op

    def switch_ir_optim(self, x: bool = True) -> None:
        """Changes only `ir_optim`."""
        self._ir_optim = bool(x)

    def ir_optim(self) -> bool:
        """As last set."""
        return self._ir_optim

    def enable_new_ir(self, x: bool = True) -> None:
        """Changes only `new_ir_enabled`: a file's contents tell its format."""
        self._new_ir = bool(x)

    def new_ir_enabled(self) -> bool:
        """As last set."""
        return self._new_ir

    def enable_new_executor(self, x: bool = True) -> None:
        """There is one executor."""

    def set_optimization_level(self, opt_level: int = 2) -> None:
        """Every pass always runs."""

    def delete_pass(self, name: str, /) -> None:
        """Paddle's passes are not run in any case."""

    def switch_ir_debug(self, x: bool = True, passes: Sequence[str] = ()) -> None:
        """No graphs are written."""

    def set_optim_cache_dir(self, folder: str, /) -> None:
        """Nothing is cached on disk."""

    def enable_memory_optim(self, x: bool = True) -> None:
        """Memory is always reused."""

    def switch_use_feed_fetch_ops(self, x: bool = True) -> None:
        """Changes only `use_feed_fetch_ops_enabled`."""
        self._feed_fetch_ops = bool(x)

    def use_feed_fetch_ops_enabled(self) -> bool:
        """As last set."""
        return self._feed_fetch_ops

    def switch_specify_input_names(self, x: bool = True) -> None:
        """Handles always go by name."""

    def disable_glog_info(self) -> None:
        """Changes only `glog_info_disabled`: nothing is logged."""
        self._quiet = True

    def glog_info_disabled(self) -> bool:
        """As last set."""
        return self._quiet

    def disable_onnxruntime(self) -> None:
        """No other runtime is ever used."""

    def onnxruntime_enabled(self) -> bool:
        """Always false."""
        return False

    tensorrt_engine_enabled = openvino_engine_enabled = onnxruntime_enabled
