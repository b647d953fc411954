from facebench.experiments.speed import __main__ as speed


def test_the_speed_benchmark_can_be_rehearsed(monkeypatch, capsys):
    names = ["mcnet_training", "first_cache", "commands"]
    for name in ("speed.measure.WARM_UP", "speed.usual_loop.WARM_UP"):
        monkeypatch.setattr(f"facebench.experiments.{name}", 1)
    monkeypatch.setattr("facebench.training.trainer.INTERVAL", 1)
    monkeypatch.setenv("FACEBENCH_CACHE", "cache")
    monkeypatch.setattr(
        "sys.argv", ["speed", *names, "--dataset", "synthetic", "--effort", "0.002"]
    )
    speed.main()
    shown = capsys.readouterr().out
    assert all(
        path in shown for path in ("usual loop", "cv2.imread", "report, 2 runs", "score, 150 faces")
    )
