from facebench.experiments.speed import __main__ as speed


def test_the_speed_benchmark_can_be_rehearsed(monkeypatch, capsys):
    names = ["mcnet_training", "first_cache", "commands"]
    monkeypatch.setenv("FACEBENCH_CACHE", "cache")
    monkeypatch.setattr(
        "sys.argv", ["speed", *names, "--dataset", "synthetic", "--effort", "0.002"]
    )
    speed.main()
    shown = capsys.readouterr().out
    assert all(
        path in shown for path in ("usual loop", "cv2.imread", "report, 2 runs", "score, 150 faces")
    )
