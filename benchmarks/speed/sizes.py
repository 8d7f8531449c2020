"""Other sizes of the same models, which show whether the speed is general. Do not tune on them."""

SIZE_SETS: dict[str, dict[str, str]] = {
    "default": {},
    "odd": {
        "chain": "batch=13 length=211",
        "tiny": "batch=29 inputs=19 width=57 width2=71",
        "pinn": "batch=243 width=37 width2=29",
        "mlp": "batch=117 inputs=751 width=273 width2=119 outputs=13",
        "lstm": "batch=15 inputs=59 width=123 length=61 outputs=7",
        "cnn": "batch=59 width=13 width2=35 length=27 outputs=11",
        "gpt": "batch=15 width=135 heads=5 length=59 outputs=251",
    },
    "small": {
        "chain": "batch=6 length=160",
        "tiny": "batch=12 inputs=10 width=48 width2=48",
        "pinn": "batch=100 width=24 width2=24",
        "mlp": "batch=48 inputs=600 width=200 width2=100",
        "lstm": "batch=6 inputs=48 width=96 length=50",
        "cnn": "batch=20 width=12 width2=24 length=24",
        "gpt": "batch=6 width=96 heads=3 length=48 depth=3 outputs=200",
    },
    "large": {
        "chain": "batch=32 length=320",
        "tiny": "batch=56 inputs=20 width=64 width2=72",
        "pinn": "batch=480 width=40 width2=32",
        "mlp": "batch=320 inputs=900 width=320 width2=160",
        "lstm": "batch=28 inputs=72 width=144 length=56",
        "cnn": "batch=112 inputs=3 width=20 width2=40 length=32",
        "gpt": "batch=24 width=160 heads=4 length=80 depth=3 outputs=320",
    },
}
