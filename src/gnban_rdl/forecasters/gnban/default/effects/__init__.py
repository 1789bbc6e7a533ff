"""What prices, promotions, events and the calendar do to sales, estimated from the data at hand.

A series' effect is the total's, plus its groups' departures from that, plus its own. Each departure is shrunk by how
little the data shows of it. The network then forecasts sales with these effects taken out.
"""
