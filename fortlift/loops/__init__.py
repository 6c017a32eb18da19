"""The loop level, from which every kernel is written: `materialize`, then `passes`, then `writer`."""
