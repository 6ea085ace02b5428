"""Model-written sentences to learn languages from."""

ENGLISH = [
    "The dog saw the baker in Kyoto.",
    "A baker said, “the dog isn’t here.”",
    "The cat's bowl (a red one) is on the well-known NASA site.",
    "Is it 5 o'clock in Kyoto? It is, the cat said.",
    "Why did the iPhone ring?",
]
FRENCH = [
    "Le chien a vu le boulanger à Kyoto.",
    "Un boulanger a dit : « l’homme n’est pas là ».",
    "Le bol du chat (un rouge) est sur le site de la NASA.",
    "Est-ce qu'il est 5 heures ? Oui, a dit le chat.",
    "Pourquoi l'iPhone a-t-il sonné ?",
]
JAPANESE = [
    "犬は京都でパン屋を見た。",
    "パン屋は「犬はここにいない」と言った。",
    "猫の皿（赤い皿）はNASAのサイトにある。",
    "京都は5時ですか？そうだと猫は言った。",
    "なぜiPhoneが鳴ったのか。",
]
