"""Convolutions for cores with the DSP extension (Cortex-M4 and later), in generated assembly."""
