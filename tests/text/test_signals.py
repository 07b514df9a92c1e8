from plainbrain.text import signals


def test_every_phrase_gives_its_signal():
    for signal, phrases in signals._SIGNALS.items():
        for phrase in phrases.split():
            assert signal in signals._signals_of_phrases(["so", *phrase.split("_"), "here"]), phrase


def test_a_name_in_code_is_no_phrase():
    assert "standing" in signals.read("from now on").signals
    assert "standing" not in signals.read("rename from_now_on").signals
