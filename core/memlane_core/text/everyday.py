"""English words so general that, by themselves, they tell nothing about anybody."""

from memlane_core.text.terms import stems

_WORDS = """
able about above across act actually add after again against ago ahead all allow almost alone along
already also although always am among amount another answer any anybody anyone anything anyway
anywhere appear apply approach area around arrive ask assume available avoid away back bad base
basic because become became before begin began behind being believe below best better between big
bit book both bottom break bring brought build built busy buy bought call came can cannot care
carry case cause certain chance change check choice choose chose clear close come common compare
complete consider continue correct could couldn couple course cover create current cut daily date
day deal decide deep depend describe detail didn differ different difficult direct doesn doing don
done down during each early easy easier either else end enjoy enough entire especially even ever
every everyone everything exact example except expect explain extra face fact fair fall far fast
favourite feel felt few fill final find found fine finish first fit five fix focus follow form
forward four free fresh front full fully fun further general get give gave given glad go going gone
got group guess half hand handle happen hard head hear heard heavy here high hold home hope hour
however idea important improve include increase indeed inside instead interest into isn issue item
itself just keep kept key kind large last late later lead learn least leave left less level life
light likely limit line list little live local long longer look lot love low made main make many
matter may maybe mean meant meet mention middle might mind minute miss moment month more most move
must myself name near nearly necessary never new next nice no none nor normal not note nothing
notice now number off offer often old once one only open option order other otherwise out outside
over overall own part particular pass past people per perfect perhaps person pick piece place plan
play plenty plus point possible prefer prepare pretty probably problem process provide put question
quick quickly quite rather reach read ready real really reason recent recommend regular remember
remove rest result return right room round run said same save say second see seem seen send sense
set several shall share short should show side similar simple simply since single six size slow
slowly small some someone something sometimes soon sort special specific spend stand start stay
step still stop straight strong such suggest suit support suppose take taken took talk tell ten
than then there these thing think thought third those though three through time tip today together
told tomorrow too top total toward true try turn two type under understand unless until up upon use
useful usual usually wait walk wasn watch way week weekend well went whatever whether while whole
whose wide will within without won wonder word work world worth wouldn write wrote wrong year yes
yesterday yet yourself
"""
EVERYDAY = frozenset(stems(_WORDS))
