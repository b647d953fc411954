"""MADCL: multi-agent deep collaboration learning (Zhu et al., ICIP 2019)."""
