"""Other decoders, run as subprocesses behind the tuner's decoder protocol."""
