"""Messages that need no memory, written by a language model, for measuring the relevance floor."""

MESSAGES = """What is the boiling point of nitrogen?
How do I reverse a linked list in Haskell?
Who won the Battle of Hastings?
Translate "good evening" into Hungarian
What is the capital of Mongolia?
Explain how a transformer steps down voltage
How many moons does Neptune have?
Convert 72 Fahrenheit to Celsius
Why do volcanoes erupt?
What's the difference between mitosis and meiosis?
How do I get rust off a cast iron gate?
What does a carburettor do?
When did the Ottoman Empire fall?
Is a tomato a fruit?
How tall is Mount Kilimanjaro?
Write a haiku about a lighthouse
What is the square root of 1764?
How do submarines control their depth?
What causes hiccups?
Which element has the atomic number 74?
How do I unclog a bathroom drain?
Who invented the printing press?
What is the speed of sound in steel?
How are pearls formed?
Explain the offside rule in ice hockey
What language is spoken in Suriname?
How does a bill become law in Denmark?
Why is the Dead Sea so salty?
What torque do lug nuts need?
How long do elephants stay pregnant?""".splitlines()
