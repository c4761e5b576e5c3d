# GTCRN, a tiny network at 16 kHz, with its authors' weights. It needs the extra `rivals`.
kind: gtcrn
label: GTCRN
