"""NIST SRE and Switchboard releases: their lists in, a submission out."""
