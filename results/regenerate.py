"""Run the experiments behind results/, and archive them there.

    python results/regenerate.py [NAME ...] [KEY=VALUE ...]

Without names it runs all. Keys such as data=DIR and jobs=2 go to every run. Whole runs stay in runs/.
Start in the repository's folder. blind/other_packages needs the extra hf, noisereduce, logmmse and pyrnnoise.
"""

import sys
from pathlib import Path

from evalkit.cli.main import main as evalkit

_CV = "split=cv folds=3"
_NOISES = "rate=8000 noise=noisex92 noises=[white,f16,factory1] measures=[]"
_ALPHAS = ",".join(f"{{name:lsa,alpha:{alpha}}}" for alpha in (0.3, 0.5, 0.7, 0.8, 0.9, 0.98))
_EVERY_SYSTEM = (
    "noisy,wiener,lsa,mbeta,lg,wiener_cep,lsa_cep,lsa_gmem,lsa_gmem_p2,lsa_gmem_p2_p3,lsa_p1,lsa_p1_p2,"
    "wiener_pro,lsa_pro,mbeta_pro,etsi,lsa_no_gmm,lg_no_gmm,lsa_gmm,lg_gmm"
)
_EXAMPLES = ",".join(
    f"{{name:examples/with_{name}.py:denoise,label:{name}}}" for name in ("noisereduce", "logmmse", "rnnoise")
)

RUNS = {
    **{
        f"you_ma/{name}": f"recipe=you_ma/{name}"
        for name in ("table1", "table2", "curves", "distortion", "wer", "trackers")
    },
    "you_ma/table1_librispeech": "recipe=you_ma/table1 corpus=librispeech",
    "you_ma/table2_cv": f"recipe=you_ma/table2 {_CV}",
    "you_ma/alpha": f"recipe=you_ma/alpha ~search enhancers=[{_ALPHAS}]",
    **{
        f"breithaupt_martin/{name}": f"recipe=breithaupt_martin/{name} {_CV}"
        for name in ("statistics", "likelihood", "table1")
    },
    "breithaupt_martin/table2": f"recipe=breithaupt_martin/table2 {_CV} limit=300",
    "blind/every_system": f"corpus=an4 {_NOISES} snrs=[10] enhancers=[{_EVERY_SYSTEM}]",
    "blind/an4": f"corpus=an4 {_NOISES} snrs=[clean,10,0] recognizers=[gmm,smbr] baseline=etsi "
    "enhancers=[noisy,lsa_pro,mbeta_pro,etsi,best]",
    "blind/other_packages": "corpus=an4 rate=8000 noise=noisex92 noises=[f16] snrs=[10] limit=50 "
    f"recognizers=[gmm,whisper_tiny] enhancers=[noisy,lsa_pro,{_EXAMPLES}]",
    "blind/librispeech": f"corpus=librispeech {_NOISES} snrs=[10,0] baseline=etsi limit=16 "
    "enhancers=[etsi,best]",
}


def main() -> int:
    keys = [word for word in sys.argv[1:] if "=" in word]
    names = [word for word in sys.argv[1:] if word not in keys] or list(RUNS)
    if not set(names) <= RUNS.keys():
        sys.exit(f"{__doc__}\nNames: {', '.join(RUNS)}")
    for name in names:
        out = f"runs/results/{name}"
        status = evalkit(["run", *RUNS[name].split(), *keys, f"out={out}"])
        if status := status or evalkit(["archive", out, str(Path(__file__).parent / name)]):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
