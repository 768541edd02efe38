"""A physical simulator of axle-box acceleration. Units are SI, unless a name says otherwise."""
