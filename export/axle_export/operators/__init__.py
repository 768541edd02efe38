"""What each operator computes, in float and in int8."""
