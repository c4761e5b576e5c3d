"""The defaults give the right verdict."""


def test_every_plain_gain_helps_at_a_moderate_snr(run):
    gains = ["wiener", "lsa", "mbeta", "lg", "lg_no_gmm"]
    wer = run(limit=None, speakers=["[adm]*"], snrs=[5], recognizers=["gmm"], enhancers=["noisy", *gains]).wer
    rates = wer.set_index("enhancer").wer
    assert (rates[gains] < rates["noisy"]).all()
